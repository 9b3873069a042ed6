// Command tfprov runs Terraform's provisioners, outside Terraform or as its plugins. See "tfprov help".
package main

import (
	"os"

	"tfprov/cmd/tfprov/internal/cli"
	"tfprov/cmd/tfprov/internal/install"
	"tfprov/cmd/tfprov/internal/plugin"
)

// version is set by the linker in a release.
var version = "0.1.0-dev"

func main() {
	if install.IsPluginName(os.Args[0]) {
		os.Exit(plugin.Main(version))
	}
	os.Exit(cli.Main(version))
}
