package runner

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"tfprov/hclspec/plan"
)

// captures holds the values that steps have captured. It is safe for concurrent use.
type captures struct {
	mu     sync.Mutex
	values map[plan.CaptureRef]string
	// forfeited marks the values whose step must not be repeated.
	forfeited map[plan.CaptureRef]bool
	// reruns lets many instances wait for one repeat of a skipped step.
	reruns map[plan.CaptureRef]func() error
}

func (c *captures) lock() (unlock func()) {
	c.mu.Lock()
	if c.values == nil {
		c.values, c.forfeited, c.reruns = map[plan.CaptureRef]string{}, map[plan.CaptureRef]bool{}, map[plan.CaptureRef]func() error{}
	}
	return c.mu.Unlock
}

func (c *captures) set(ref plan.CaptureRef, value string) {
	defer c.lock()()
	c.values[ref] = value
}

func (c *captures) get(ref plan.CaptureRef) (string, bool) {
	defer c.lock()()
	value, ok := c.values[ref]
	return value, ok
}

// forfeit keeps steps that failed, or whose instance did, from being run for their values.
func (c *captures) forfeit(in *plan.Instance, steps ...*plan.Step) {
	defer c.lock()()
	for _, step := range steps {
		if step.Capture != nil {
			c.forfeited[plan.CaptureRef{Instance: in, Name: step.Capture.Name}] = true
		}
	}
}

// check reports why a value of another instance cannot be had.
func (c *captures) check(ref plan.CaptureRef) error {
	defer c.lock()()
	if _, ok := c.values[ref]; ok || c.reruns[ref] != nil {
		return nil
	}
	i := producer(ref)
	switch {
	case i < 0 || c.forfeited[ref]:
		return missingCapture(ref)
	case !ref.Instance.Steps[i].Capture.Rerun:
		return skippedCapture(ref)
	}
	return nil
}

// producer returns the index of the step that captures ref, or -1.
func producer(ref plan.CaptureRef) int {
	return slices.IndexFunc(ref.Instance.Steps, func(s *plan.Step) bool {
		return !s.Disabled && s.Capture != nil && s.Capture.Name == ref.Name
	})
}

func missingCapture(ref plan.CaptureRef) error {
	return &stepError{cause: "captured value missing", plain: true, detail: fmt.Sprintf(
		"The value %q of %s is needed, but the step that captures it failed or is disabled.", ref.Name, ref.Instance.Address)}
}

func skippedCapture(ref plan.CaptureRef) error {
	return &stepError{cause: "captured value skipped", plain: true, detail: fmt.Sprintf(
		"The value %q of %s is needed, but the step that captures it is skipped, and tfprov stores no captured values. "+
			"If that step is safe to repeat, set capture_rerun = true on it; otherwise run without -changed and -resume.",
		ref.Name, ref.Instance.Address)}
}

// resolve finishes a pending step, repeating the skipped steps that it needs.
func (r *run) resolve(ctx context.Context, step *plan.Step) (*plan.Step, error) {
	if step.Pending == nil {
		return step, nil
	}
	values := make(map[plan.CaptureRef]string, len(step.Pending.Needs))
	for _, ref := range step.Pending.Needs {
		if err := r.captures.check(ref); err != nil {
			return nil, err
		}
		if _, ok := r.captures.get(ref); !ok {
			if err := r.recapture(ctx, ref); err != nil {
				return nil, err
			}
		}
		value, ok := r.captures.get(ref)
		if !ok {
			return nil, missingCapture(ref)
		}
		values[ref] = value
	}
	resolved, err := step.Pending.Resolver.Resolve(values)
	if err != nil {
		return nil, &stepError{cause: "invalid captured value", detail: err.Error()}
	}
	return resolved, nil
}

// recapture runs the step that captures ref, alone and without a record.
func (r *run) recapture(ctx context.Context, ref plan.CaptureRef) error {
	unlock := r.captures.lock()
	if r.captures.reruns[ref] == nil {
		r.captures.reruns[ref] = sync.OnceValue(func() error {
			in := r.newInstance(ref.Instance)
			defer in.report.beat()()
			defer in.logOut(ctx)
			in.report.Notice(fmt.Sprintf("Repeating the step that captures %q, which another step needs.", ref.Name))
			if failure := in.step(ctx, producer(ref)); failure != nil {
				return &stepError{cause: "captured value missing", plain: true, detail: fmt.Sprintf(
					"The value %q of %s is needed, but its step failed: %s", ref.Name, ref.Instance.Address, failure.Detail)}
			}
			return nil
		})
	}
	rerun := r.captures.reruns[ref]
	unlock()
	return rerun()
}
