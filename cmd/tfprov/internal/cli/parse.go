package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	urfave "github.com/urfave/cli/v3"

	"tfprov/hclspec"
)

// parse fills in the command, its operands and the settings.
func (a *app) parse(ctx context.Context, args []string) error {
	args = joinSwitches(args)
	if c := commandIn(args); c != nil && c.takesRemoteCommand() {
		a.isSession.Store(c.arguments == sshArguments)
		if end := slices.Index(args, "--"); end >= 0 {
			args, a.remoteWords = args[:end], args[end+1:]
		}
	}
	root := &urfave.Command{
		Name:     "tfprov",
		Flags:    append(a.bind(globalFlags, false), a.bind([]*flag{versionFlag}, true)...),
		HideHelp: true,
		// What follows an unknown command is not worth a complaint.
		StopOnNthArg: new(1),
		Writer:       io.Discard, ErrWriter: io.Discard,
		ExitErrHandler: func(context.Context, *urfave.Command, error) {},
		OnUsageError: func(_ context.Context, c *urfave.Command, err error, _ bool) error {
			a.settings.json = slices.Contains(args, "-json") || slices.Contains(args, "--json")
			return flagProblem(findCommand(c.Name), err)
		},
		Action: func(_ context.Context, c *urfave.Command) error {
			if c.Args().Present() {
				return unknownCommand(c.Args().First())
			}
			a.command = findCommand("help")
			if a.settings.version {
				a.command = findCommand("version")
			}
			return nil
		},
	}
	for _, c := range commands() {
		root.Commands = append(root.Commands, &urfave.Command{
			Name: c.name, Aliases: c.names()[1:], Flags: a.bind(c.flags, true),
			Action: func(_ context.Context, parsed *urfave.Command) error { return a.choose(c, parsed.Args().Slice()) },
		})
	}
	return root.Run(ctx, append([]string{root.Name}, args...))
}

// commandIn returns the command that the first operand names, or nil.
func commandIn(args []string) *command {
	for i := 0; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") {
			return findCommand(args[i])
		}
		if f := findFlag(strings.TrimLeft(args[i], "-")); f != nil && f.value != "" {
			i++
		}
	}
	return nil
}

func (a *app) choose(c *command, args []string) error {
	a.command, a.args = c, args
	switch {
	case a.settings.help:
		a.isSession.Store(false)
		a.command, a.args, a.settings.json = findCommand("help"), []string{c.name}, false
		return nil
	case c.arguments == "" && len(args) > 0:
		return problem("Too many arguments", fmt.Sprintf("The %s command takes none.", c.name))
	}
	return a.settings.conflict()
}

// joinSwitches turns "-record false" into "-record=false".
func joinSwitches(args []string) []string {
	args = slices.Clone(args)
	for i := 0; i+1 < len(args) && args[i] != "--"; i++ {
		f := findFlag(strings.TrimLeft(args[i], "-"))
		switch {
		case f == nil || !strings.HasPrefix(args[i], "-"):
		case f.value != "":
			i++
		case args[i+1] == "true" || args[i+1] == "false":
			args = slices.Replace(args, i, i+2, args[i]+"="+args[i+1])
		}
	}
	return args
}

func findFlag(name string) *flag {
	for _, c := range commands() {
		for _, f := range c.allFlags() {
			if f.name == name {
				return f
			}
		}
	}
	return nil
}

func (a *app) bind(flags []*flag, local bool) (bound []urfave.Flag) {
	for _, f := range flags {
		generic := &urfave.GenericFlag{Name: f.name, Local: local, Value: binding{f, &a.settings}}
		if f == helpFlag || f == versionFlag {
			generic.Aliases = []string{f.name[:1]}
		}
		bound = append(bound, generic)
	}
	return bound
}

// binding hands each value to its flag as it is read, whole and in order.
type binding struct {
	flag     *flag
	settings *settings
}

func (b binding) Set(value string) error {
	b.settings.given = append(b.settings.given, givenFlag{b.flag, value})
	return b.flag.set(b.settings, value)
}

func (b binding) IsBoolFlag() bool { return b.flag.value == "" }
func (b binding) String() string   { return "" }
func (b binding) Get() any         { return b }

// flagProblem rewords the parser's complaint. The command is nil if the flag
// came before one.
func flagProblem(c *command, err error) error {
	help := "tfprov help"
	if c != nil {
		help += " " + c.name
	}
	if name, ok := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); ok {
		return problem("Unknown flag -"+name, fmt.Sprintf("%sRun %q to see the flags.", flagHint(c, name), help))
	}
	if typed, ok := strings.CutPrefix(err.Error(), "flag needs an argument: "); ok {
		if f := findFlag(strings.TrimLeft(typed, "-")); f != nil {
			return problem("Missing value for -"+f.name, fmt.Sprintf("Write it as -%s=%s.", f.name, f.value))
		}
	}
	return problem("Invalid flag value", strings.Replace(err.Error(), "invalid value", "Cannot use", 1)+".")
}

func flagHint(c *command, name string) string {
	var owners []string
	for _, other := range commands() {
		if slices.ContainsFunc(other.flags, func(f *flag) bool { return f.name == name }) {
			owners = append(owners, other.name)
		}
	}
	switch {
	case c != nil && c.takesRemoteCommand() && len(owners) == 0 && didYouMean("-"+name, dashed(c.allFlags())) == "":
		return "A command for the host goes after --. "
	case name == "auto-approve" || name == "input":
		return "tfprov asks no questions, so leave the flag out. "
	case slices.Contains([]string{"out", "lock", "lock-timeout", "refresh", "replace"}, name):
		return "It is Terraform's: tfprov saves no plan and changes no state. "
	case len(owners) > 0 && c == nil:
		return "It goes after the command. "
	case len(owners) > 0:
		return fmt.Sprintf("It belongs to other commands: %s. ", strings.Join(owners, ", "))
	}
	flags := globalFlags
	if c != nil {
		flags = c.allFlags()
	}
	return didYouMean("-"+name, dashed(flags))
}

func dashed(flags []*flag) (names []string) {
	for _, f := range flags {
		names = append(names, "-"+f.name)
	}
	return names
}

func unknownCommand(name string) error {
	hint := didYouMean(name, commandNames())
	switch _, err := os.Stat(name); {
	case name == "destroy":
		hint = `Did you mean "tfprov run -destroy"? `
	case name == "init":
		hint = "tfprov needs no initialization. "
	case hint == "" && err == nil:
		hint = fmt.Sprintf("Did you mean %q? ", "tfprov run "+name)
	}
	return problem(fmt.Sprintf("Unknown command %q", name), hint+`Run "tfprov help" to see the commands.`)
}

// didYouMean returns a sentence and a space, or nothing if no candidate is near.
func didYouMean(typed string, candidates []string) string {
	return strings.TrimLeft(hclspec.Suggest(typed, candidates)+" ", " ")
}
