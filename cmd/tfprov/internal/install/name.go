package install

import (
	"path/filepath"
	"runtime"
	"strings"

	"tfprov/hclspec/plan"
)

// Kinds are the steps that are served as plugins. local-exec stays Terraform's.
var Kinds = []plan.Kind{plan.KindRemoteExec, plan.KindFile, plan.KindReboot, plan.KindWait}

const namePrefix = "terraform-provisioner-"

// fileName is the name under which Terraform finds a kind's plugin.
func fileName(kind plan.Kind) string {
	if runtime.GOOS == "windows" {
		return namePrefix + string(kind) + ".exe"
	}
	return namePrefix + string(kind)
}

// IsPluginName reports whether Terraform would take the program at path for a provisioner.
func IsPluginName(path string) bool { return strings.HasPrefix(filepath.Base(path), namePrefix) }

// ParseName reads such a path as Terraform does: terraform-provisioner-KIND[_vVERSION][.exe].
func ParseName(path string) (kind plan.Kind, version string) {
	name := strings.ToLower(strings.TrimPrefix(filepath.Base(path), namePrefix))
	name, version, versioned := strings.Cut(strings.TrimSuffix(name, ".exe"), "_v")
	if !versioned {
		version = "0.0.0"
	}
	version, _, _ = strings.Cut(version, "_x")
	return plan.Kind(name), version
}
