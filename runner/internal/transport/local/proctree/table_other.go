//go:build unix && !linux && !darwin

package proctree

func processes() []process { return nil }
