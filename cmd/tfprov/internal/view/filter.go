package view

import "tfprov/runner/event"

// isShown reports whether an event is printed. A log has them all.
func isShown(e event.Event, quiet, command bool) bool {
	switch e := e.(type) {
	case event.RunStarted, event.RunFinished, event.InstanceFinished, event.Warning:
		return true
	case event.StepFinished:
		// Nothing else tells of a failure that on_failure passes over.
		return !quiet || e.Continued
	case event.Connecting, event.Connected:
		return !quiet && !command
	}
	return !quiet
}
