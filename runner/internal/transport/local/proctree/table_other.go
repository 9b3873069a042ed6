//go:build unix && !linux && !darwin

package proctree

func hasTable() bool                  { return false }
func processes() []process            { return nil }
func lookUp(int) (_ process, ok bool) { return process{}, false }
func (signs) on(int) bool             { return false }
