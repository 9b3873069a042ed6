package inputs

import "golang.org/x/sys/unix"

func processTable() func(pid int) process {
	return func(pid int) process {
		info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
		if err != nil {
			return process{}
		}
		return process{name: unix.ByteSliceToString(info.Proc.P_comm[:]), parent: int(info.Eproc.Ppid)}
	}
}
