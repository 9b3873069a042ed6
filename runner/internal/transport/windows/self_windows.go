package windows

import "golang.org/x/sys/windows/registry"

// isSelf reports whether the host with this ID is the machine that tfprov runs on.
func isSelf(id, _ string) bool {
	own := machineID(readValue(`SOFTWARE\Microsoft\Cryptography`, "MachineGuid"), readValue(`SYSTEM\HardwareConfig`, "LastConfig"))
	return id != "" && id == own
}

func readValue(path, name string) string {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE|registry.WOW64_64KEY)
	if err != nil {
		return ""
	}
	defer key.Close()
	value, _, _ := key.GetStringValue(name)
	return value
}
