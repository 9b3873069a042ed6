package hclspec

// Close ends the Terraform providers that were started for their functions. Call
// it after a plan has run, since a step that needs a captured value may call one.
// They also end with the process.
func (l *Loader) Close() { l.sources.Close() }
