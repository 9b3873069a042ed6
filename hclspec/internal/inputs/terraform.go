package inputs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/textfile"
)

// Terraform is a working directory and the program that manages it.
type Terraform struct {
	Program string   // empty means terraform, else tofu, on PATH
	Dir     string   // empty means the working directory
	Environ []string // as os.Environ
	// Vars are the -var and -var-file values, in the order given.
	Vars []Assignment
	// Waiting, if set, hears at intervals of a call that has not ended.
	Waiting func(call string, elapsed time.Duration)
	// Context bounds the calls that are made on demand. Without one, Terragrunt
	// is not asked where the root module is.
	Context context.Context

	// patience is the length of those intervals. Zero means ten seconds.
	patience     time.Duration
	output, show answer
}

// maxIntervals is the deadline of a call, whose backend may never answer.
const maxIntervals = 60

type answer struct {
	once  sync.Once
	state *State
	err   error
}

// Outputs runs "output -json" on the first call, and remembers the answer. An
// error carries the program's message.
func (t *Terraform) Outputs(ctx context.Context) (map[string]cty.Value, error) {
	state, err := t.ask(ctx, &t.output, "output", "-state=")
	if err != nil {
		return nil, err
	}
	return state.Outputs, nil
}

// State runs "show -json" on the first call, and remembers the answer.
func (t *Terraform) State(ctx context.Context) (*State, error) {
	return t.ask(ctx, &t.show, "show", "")
}

var stateFlag = regexp.MustCompile(`(?:^|\s)--?state[= ]("[^"]*"|'[^']*'|\S+)`)

// ask runs a command, which takes a state file's path after statePrefix.
func (t *Terraform) ask(ctx context.Context, a *answer, command, statePrefix string) (*State, error) {
	a.once.Do(func() {
		args := []string{command, "-json", "-no-color"}
		// Of TF_CLI_ARGS, only -state changes the answer; most else is rejected.
		if m := stateFlag.FindStringSubmatch(getenv(t.Environ, "TF_CLI_ARGS_output") + " " + getenv(t.Environ, "TF_CLI_ARGS")); m != nil {
			args = append(args, statePrefix+strings.Trim(m[1], `"'`))
		}
		var printed []byte
		if printed, a.err = t.Run(ctx, args...); a.err == nil {
			a.state, a.err = parseState(printed, "what "+t.CallName(args...)+" printed")
		}
	})
	return a.state, a.err
}

// CallName is how messages name a call: quoted, and without what follows -json.
func (t *Terraform) CallName(args ...string) string {
	program, _ := t.findProgram() // Run reports the error
	if i := slices.Index(args, "-json"); i >= 0 {
		args = args[:i+1]
	}
	return `"` + filepath.Base(program) + " " + strings.Join(args, " ") + `"`
}

// Run calls the folder's program, and returns its standard output. An error
// carries the program's message. A path among args must be absolute, since the
// program may work in another folder.
func (t *Terraform) Run(ctx context.Context, args ...string) ([]byte, error) {
	program, err := t.findProgram()
	if err != nil {
		return nil, err
	}
	name := t.CallName(args...)
	running, stop := context.WithCancel(ctx)
	defer stop()
	stdout, stderr := &capped{limit: textfile.MaxData, full: stop}, &capped{limit: 16 << 10, full: func() {}}
	cmd := exec.CommandContext(running, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.Dir, stdout, stderr
	cmd.Env = slices.DeleteFunc(slices.Clone(t.Environ), disturbs)
	cmd.WaitDelay = 2 * time.Second // a wrapper's child may keep the pipes open
	late, err := t.watch(cmd, name, stop)
	switch {
	case late > 0:
		return nil, fmt.Errorf("%s gave no answer within %s; check that it can reach its backend, or save what it prints and use -outputs or -state", name, late)
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%s was stopped: %w", name, ctx.Err())
	case stdout.overflowed:
		return nil, fmt.Errorf("what %s prints %w of %d MiB", name, textfile.ErrTooLarge, textfile.MaxData>>20)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		message := bytes.TrimSpace(colour.ReplaceAll(stderr.data, nil))
		if len(message) == 0 {
			return nil, fmt.Errorf("%s failed with no message: %w", name, err)
		}
		return nil, fmt.Errorf("%s failed (%w):\n\n%s%s", name, err, message, remedy(message))
	}
	return stdout.data, nil
}

// remedy adds to Terraform's message what only tfprov can know.
func remedy(message []byte) string {
	missingPlugin := regexp.MustCompile(`unavailable\s+provisioner\s+"(reboot|wait)"`)
	if !missingPlugin.Match(message) {
		return ""
	}
	return "\n\nThe configuration uses tfprov's provisioners, which Terraform must be able to load. Run \"tfprov plugin install\""
}

// watch runs cmd, and stops it at its deadline, which it then returns.
func (t *Terraform) watch(cmd *exec.Cmd, name string, stop func()) (late time.Duration, err error) {
	done := make(chan error, 1)
	go func() { done <- cmd.Run() }()
	interval := cmp.Or(t.patience, 10*time.Second)
	for elapsed := interval; elapsed <= maxIntervals*interval; elapsed += interval {
		select {
		case err := <-done:
			return 0, err
		case <-time.After(interval):
			if t.Waiting != nil {
				t.Waiting(name, elapsed)
			}
		}
	}
	stop()
	return maxIntervals * interval, <-done
}

// disturbs reports whether a setting would add arguments, or bury an error in logs.
func disturbs(entry string) bool {
	name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
	return strings.HasPrefix(name, "TF_CLI_ARGS") || strings.HasPrefix(name, "TF_LOG")
}

func (t *Terraform) findProgram() (string, error) {
	if t.Program != "" {
		path, err := exec.LookPath(t.Program)
		if err != nil {
			return "", fmt.Errorf("the program given with -terraform cannot be run: %w", err)
		}
		return filepath.Abs(path)
	}
	for _, name := range []string{"terraform", "tofu"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("neither terraform nor tofu is on PATH; name the program with -terraform, or give a saved file with -outputs or -state")
}

// capped keeps the first bytes written to it, and calls full when it drops any.
type capped struct {
	data       []byte
	limit      int
	overflowed bool
	full       func()
}

func (c *capped) Write(p []byte) (int, error) {
	room := min(len(p), c.limit-len(c.data))
	c.data = append(c.data, p[:room]...)
	if room < len(p) {
		c.overflowed = true
		c.full()
	}
	return len(p), nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
