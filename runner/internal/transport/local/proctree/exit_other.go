//go:build aix || solaris

package proctree

// awaitExit cannot wait here without reaping, so the leader's ID is never trusted.
func awaitExit(int) {}
