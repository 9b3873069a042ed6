package providers

import (
	"os"
	"os/exec"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A tether ends a provider when tfprov ends, however it does: providers do not
// notice that by themselves. It is a job that dies with its last handle.
type tether struct {
	job windows.Handle
	cut func()
}

// newTether holds nothing if Windows gives no job.
func newTether(*exec.Cmd) tether {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return tether{cut: func() {}}
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, _ = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return tether{job: job, cut: sync.OnceFunc(func() { _ = windows.CloseHandle(job) })}
}

func (t tether) started(process *os.Process) {
	_ = process.WithHandle(func(handle uintptr) { _ = windows.AssignProcessToJobObject(t.job, windows.Handle(handle)) })
}
