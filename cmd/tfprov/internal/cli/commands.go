package cli

import (
	"context"
	"slices"
)

const pathArguments = "[PATH...]"

// command is one entry of the table from which parsing, help and completion are made.
type command struct {
	name, alias string
	// arguments describes the operands in help. It is empty if there are none.
	arguments string
	// choices are the operands that completion offers in place of file names.
	choices     []string
	usage       string
	description string
	examples    []string
	flags       []*flag
	run         func(*app, context.Context) error
}

func (c *command) takesPaths() bool { return c.arguments == pathArguments }

func (c *command) names() []string {
	if c.alias == "" {
		return []string{c.name}
	}
	return []string{c.name, c.alias}
}

func (c *command) allFlags() []*flag { return slices.Concat(c.flags, globalFlags) }

func findCommand(name string) *command {
	for _, c := range commands() {
		if slices.Contains(c.names(), name) {
			return c
		}
	}
	return nil
}

func commandNames() (names []string) {
	for _, c := range commands() {
		names = append(names, c.names()...)
	}
	return names
}

func commands() []*command {
	return []*command{{
		name: "run", alias: "apply", arguments: pathArguments,
		usage: "Provision hosts from .prov.hcl files",
		description: "Runs the given files, or a folder's *.prov.hcl in name order. The default is the\n" +
			"current folder. Each Terraform output is available as var.NAME.",
		examples: []string{
			"terraform apply && tfprov run",
			"tfprov run web.prov.hcl -outputs=outputs.json -var role=web",
			`tfprov run -target='worker["a"]' -resume`,
		},
		flags: slices.Concat(valueFlags, []*flag{targetFlag}, runFlags, []*flag{recordOnlyFlag}),
		run:   (*app).run,
	}, {
		name: "plan", arguments: pathArguments,
		usage: "Show what run would do",
		description: "Shows hosts and steps, evaluated and masked. Runs nothing, and connects only to\n" +
			"read the run records for -changed or -resume, and to compare files for -diff.",
		examples: []string{"tfprov plan", "tfprov plan -diff", "tfprov plan -changed -detailed-exitcode", "tfprov plan -changed -tfplan=tfplan"},
		flags:    slices.Concat(valueFlags, []*flag{targetFlag}, runFlags, []*flag{planDiffFlag, detailedExitCodeFlag}),
		run:      (*app).plan,
	}, {
		name: "validate", arguments: pathArguments,
		usage:       "Check files without Terraform, values or hosts",
		description: "Reports all problems in the files at once.",
		examples:    []string{"tfprov validate", "tfprov validate -json provision/"},
		flags:       []*flag{jsonFlag},
		run:         (*app).validate,
	}, {
		name: "rerun", arguments: "ADDRESS...",
		usage: "Run the provisioners of existing Terraform resources",
		description: "Runs the provisioners that a resource, or every resource in a module, has in its\n" +
			".tf file. The state is only read, and nothing is tainted.",
		examples: []string{
			"tfprov rerun -list",
			"tfprov rerun aws_instance.web -var-file=prod.tfvars",
			`tfprov rerun -plan 'module.app["eu"]'`,
		},
		flags: slices.Concat([]*flag{listFlag, planFlag, planDiffFlag, detailedExitCodeFlag, varFlag, varFileFlag, stateFlag, terraformFlag}, runFlags, []*flag{recordOnlyFlag}),
		run:   (*app).rerun,
	}, {
		name: "plugin", arguments: "install|status|uninstall", choices: pluginActions,
		usage: "Serve provisioners inside terraform apply",
		description: "install makes Terraform and OpenTofu use tfprov for the provisioners remote-exec,\n" +
			"file, reboot and wait, through the working directory's terraform.d/plugins.\n" +
			"status says what they would load here, and uninstall takes the plugins away.",
		examples: []string{
			"tfprov plugin install && terraform apply",
			"tfprov plugin install -global",
			"tfprov plugin status",
		},
		flags: []*flag{globalFlag, pluginDirFlag, copyFlag, pluginExitCodeFlag},
		run:   (*app).plugin,
	}, {
		name: "fmt", arguments: pathArguments,
		usage: "Rewrite files in the canonical layout",
		description: "Formats the given files, or a folder's *.prov.hcl, and lists those that change.\n" +
			"The path - formats standard input.",
		examples: []string{"tfprov fmt", "tfprov fmt -check -diff -recursive"},
		flags:    []*flag{checkFlag, diffFlag, recursiveFlag},
		run:      (*app).format,
	}, {
		name: "console", arguments: pathArguments,
		usage:       "Evaluate expressions",
		description: "Reads expressions from standard input and prints their values, masked.",
		examples:    []string{"tfprov console", "echo 'keys(var.worker_ips)' | tfprov console"},
		flags:       valueFlags,
		run:         (*app).console,
	}, {
		name:  "version",
		usage: "Show the version",
		flags: []*flag{jsonFlag},
		run:   (*app).showVersion,
	}, {
		name: "completion", arguments: "SHELL", choices: shells,
		usage:       "Print a completion script for bash, zsh, fish or powershell",
		description: "Load the script from your shell's start-up file.",
		examples: []string{
			"source <(tfprov completion bash)",
			"source <(tfprov completion zsh)",
			"tfprov completion fish | source",
			"tfprov completion powershell | Out-String | Invoke-Expression",
		},
		run: (*app).completion,
	}, {
		name: "help", arguments: "[COMMAND]",
		usage: "Show help for a command",
		run:   (*app).help,
	}}
}
