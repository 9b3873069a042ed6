package memory

import (
	"context"
	"errors"

	"tfprov/runner/internal/transport"
)

func (h *host) Compare(context.Context, *transport.Transfer) ([]transport.Difference, error) {
	return nil, transport.Final(errors.ErrUnsupported)
}
