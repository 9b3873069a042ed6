// Command tfprov runs Terraform's provisioners outside Terraform. See "tfprov help".
package main

import (
	"os"

	"tfprov/cmd/tfprov/internal/cli"
)

// version is set by the linker in a release.
var version = "0.1.0-dev"

func main() { os.Exit(cli.Main(version)) }
