package unix

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"tfprov/runner/internal/shell"
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/files"
)

// maxNameEnd is how much of a file's name fits after that of a staging directory.
const maxNameEnd = 150

// validation is tfprov's side of validate.sh, for one batch. The host commits
// only on tfprov's word, so a file cannot land after its step has ended.
type validation struct {
	control *control
	output  io.Writer
	// token names the file that holds tfprov's answer.
	token string

	running bool
	// rejection is set if the command has failed, and approved once the host has been told to go on.
	rejection *transport.RejectedError
	approved  bool
}

func newValidation(control *control, output io.Writer) *validation {
	if output == nil {
		output = io.Discard
	}
	return &validation{control: control, output: output, token: newID()}
}

// attach has a job's validate_command heard and answered.
func (v *validation) attach(ctx context.Context, job *task) {
	job.body = "tp_token=" + v.token + " tp_elevated=" + flag(job.sudo) + "\n" + validateProgram + job.body
	stdout, onMarker := job.stdout, job.onMarker
	job.stdout = writerFunc(func(p []byte) error {
		to := stdout
		if v.running {
			to = v.output
		}
		_, err := to.Write(p)
		return err
	})
	job.onMarker = func(m marker) error {
		v.running = m.word(0) == "validating"
		if m.word(0) == "verdict" {
			v.onVerdict(ctx, m.word(1))
		}
		return onMarker(m)
	}
}

func (v *validation) onVerdict(ctx context.Context, status string) {
	switch {
	case status != "0":
		v.rejection = &transport.RejectedError{Exit: transport.Exited{Code: number(status)}}
	case ctx.Err() == nil:
		v.approved = true
		v.answer("yes")
	}
}

// conclude takes the job's error, and returns the batch's.
func (v *validation) conclude(err error) error {
	if v.rejection != nil {
		return transport.Final(v.rejection)
	}
	if !v.approved {
		v.answer("no")
	}
	return err
}

func (v *validation) answer(word string) {
	v.control.send(`true >"$tp_dir"/`+v.token+"."+word, nil)
}

// validateCall returns the call that checks an item's staged file. For that
// while, the file lies beside its staging directory, and so beside the old file.
func validateCall(command string, it *item, stage, staged string) string {
	name := path.Base(it.target)
	if len(name) > maxNameEnd {
		name = strings.ToValidUTF8(name[len(name)-maxNameEnd:], "")
	}
	// Others may write to the directory, and must not know the name in advance.
	beside := stage + shell.Quote("."+newID()[:8]+"."+name)
	return fmt.Sprintf("tp_validate %s %s %s\n", staged, beside, shell.Quote(files.FillIn(command, `"$TFPROV_STAGED"`)))
}
