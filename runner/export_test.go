package runner

// RunOver and PreviewOver let tests choose the machines.
var (
	RunOver     = runOver
	PreviewOver = previewOver
)
