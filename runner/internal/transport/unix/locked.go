package unix

import (
	"context"

	"tfprov/runner/internal/shell"
)

var lockedProgram = program("locked")

func (h *host) Locked(ctx context.Context) (bool, error) {
	r, err := h.control.call(ctx, lockedProgram+"tp_locked "+shell.Quote(h.login.Record))
	return err == nil && r.has("locked"), err
}
