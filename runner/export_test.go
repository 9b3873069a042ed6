package runner

// These let tests choose the machines.
var (
	RunOver     = runOver
	PreviewOver = previewOver
	StatusOver  = statusOver
)
