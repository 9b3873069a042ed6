package winrm

import (
	"time"

	"tfprov/runner/internal/transport"
)

// Patient gives a link's Close enough time to delete its shells on a loaded machine.
func Patient(l transport.Link) transport.Link {
	l.(*link).grace = time.Minute
	return l
}
