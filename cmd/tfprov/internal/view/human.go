package view

import (
	"sync/atomic"

	"tfprov/hclspec/secret"
	"tfprov/runner/event"
)

// human prints Terraform's lines.
type human struct {
	screen  *screen
	secrets *secret.Set
	palette palette
	box     box

	// speaker is the prefix last used, which a long output uses again and again.
	speaker   atomic.Pointer[speaker]
	run       runKind
	transfers transfers
}

type speaker struct{ address, kind, prefix string }

func newHuman(s *screen, opts Options) *human {
	return &human{
		screen:  s,
		secrets: opts.Secrets,
		palette: palette(opts.Stdout.Color),
		box:     box{palette(opts.Stderr.Color), opts.Stderr.Width, opts.Secrets},
	}
}

func (h *human) event(e event.Event) {
	switch e := e.(type) {
	case event.Output:
		line := cleanMasked(e.Line, h.secrets, bool(h.palette))
		if line != "" {
			h.screen.print(h.prefix(e.Step), defuseWithin(line), "\n")
		}
	case event.RunStarted:
		h.run.set(e)
	case event.RunFinished:
		style := bold + green
		if e.Failed > 0 || e.Interrupted {
			style = bold + red
		}
		h.screen.print("\n", h.line(style, summary(e, h.run.get())))
		if hint := concurrencyHint(e); hint != "" {
			h.screen.print(h.line("", hint))
		}
	default:
		h.instanceEvent(h.transfers.inHeartbeat(e))
	}
}

func (h *human) instanceEvent(e event.Event) {
	if step, text := sentenceIn(h.run.get(), e); text != "" {
		// A message of several lines keeps the address in front of each.
		var out []string
		for _, line := range plainLines(text, h.secrets) {
			if line != "" {
				out = append(out, h.line(styleOf(e), step.Address+": "+line))
			}
		}
		h.screen.print(out...)
	} else if step, lines := speech(e); lines != nil {
		for i, line := range lines {
			lines[i] = h.prefix(step) + defuseWithin(plain(line, h.secrets)) + "\n"
		}
		h.screen.print(lines...)
	} else {
		h.screen.statusChanged()
	}
}

func styleOf(e event.Event) string {
	switch e := e.(type) {
	case event.Warning:
		return bold + yellow
	case event.StepFinished:
		if e.Failure != nil {
			return bold + yellow
		}
	case event.InstanceFinished:
		if e.Result == event.Failed {
			return bold + red
		}
	}
	return bold
}

func (h *human) prefix(step event.Step) string {
	s := h.speaker.Load()
	if s == nil || s.address != step.Address || s.kind != string(step.Kind) {
		label := defuse(plain(speakerOf(step.Address, step.Kind)+":", h.secrets))
		s = &speaker{step.Address, string(step.Kind), h.palette.paint(bold, label) + " "}
		h.speaker.Store(s)
	}
	return s.prefix
}

// line returns untrusted text as one whole line, in a style unless that is empty.
func (h *human) line(style, text string) string {
	text = defuse(plain(text, h.secrets))
	if style != "" {
		text = h.palette.paint(style, text)
	}
	return text + "\n"
}

func (h *human) problem(p problem) { h.screen.printError(h.box.draw(p)) }

func (h *human) validated(errors, warnings int) {
	if errors == 0 {
		h.screen.print(h.line(bold+green, verdict(errors, warnings)))
	}
}

func (h *human) retry(r Retry) {
	h.screen.print("\n", h.line("", r.introduction()), h.line(bold, "  "+r.command()))
}

func (h *human) waiting(text string) { h.screen.printError(text, "\n") }

func (h *human) interrupted(text string) { h.screen.printError("\n", text, "\n") }
