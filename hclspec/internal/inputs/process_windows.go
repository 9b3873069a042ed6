package inputs

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func processTable() func(pid int) process {
	table := map[int]process{}
	if snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0); err == nil {
		var entry windows.ProcessEntry32
		entry.Size = uint32(unsafe.Sizeof(entry))
		for err := windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
			table[int(entry.ProcessID)] = process{name: windows.UTF16ToString(entry.ExeFile[:]), parent: int(entry.ParentProcessID)}
		}
		_ = windows.CloseHandle(snapshot)
	}
	return func(pid int) process { return table[pid] }
}
