package proctree

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func processes() []process {
	const zombie = 5
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var table []process
	for i := range all {
		p := &all[i]
		if session, err := unix.Getsid(int(p.Proc.P_pid)); err == nil && p.Proc.P_pid > 0 && p.Proc.P_stat != zombie {
			table = append(table, process{id: int(p.Proc.P_pid), parent: int(p.Eproc.Ppid), session: session, started: fmt.Sprint(p.Proc.P_starttime)})
		}
	}
	return table
}
