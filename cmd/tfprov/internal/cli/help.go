package cli

import (
	"context"
	"fmt"
	"runtime"
	"strings"
)

func (a *app) showVersion(context.Context) error {
	if !a.settings.json { // the JSON view begins with the version
		a.view().Document(fmt.Sprintf("tfprov v%s\non %s_%s\n", a.version, runtime.GOOS, runtime.GOARCH))
	}
	return nil
}

func (a *app) help(context.Context) error {
	if len(a.args) == 0 {
		a.view().Document(overview())
		return nil
	}
	c := findCommand(a.args[0])
	if c == nil {
		return unknownCommand(a.args[0])
	}
	a.view().Document(c.help())
	return nil
}

func overview() string {
	text := "Usage: tfprov [-chdir=DIR] COMMAND [FLAGS] [ARGUMENTS]\n\n" +
		"Runs Terraform's provisioners, inside an apply or outside it, through reboots.\n\nCommands:\n"
	for _, c := range commands() {
		text += fmt.Sprintf("  %-12s %s\n", strings.Join(c.names(), ", "), c.usage)
	}
	return text + section("Examples", []string{
		"terraform apply && tfprov run",
		"tfprov plugin install && terraform apply",
		"tfprov plan -changed",
		"tfprov rerun aws_instance.web",
		"tfprov status",
	}) + "\nRun \"tfprov help COMMAND\" for a command's flags.\n"
}

func (c *command) help() string {
	description := c.description
	if description == "" {
		description = c.usage + "."
	}
	var flags []string
	for _, f := range c.allFlags() {
		flags = append(flags, fmt.Sprintf("%-24s %s", strings.TrimSuffix("-"+f.name+"="+f.value, "="), f.usage))
	}
	usage := strings.TrimSpace(fmt.Sprintf("Usage: tfprov %s [FLAGS] %s", c.name, c.arguments))
	return usage + "\n\n" + description + "\n" + section("Examples", c.examples) + section("Flags", flags)
}

func section(title string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "\n" + title + ":\n  " + strings.Join(lines, "\n  ") + "\n"
}
