// Package dial makes the first hop of a connection: plain TCP, a proxy or a
// proxy command. It never reads proxy variables from the environment.
//
// A context bounds the dialling, not the life of the connection.
package dial

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"syscall"
	"time"
	"unicode"
)

// TCP connects to address.
func TCP(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, failure(ctx, err)
	}
	return conn, nil
}

// failure prefers the reason why ctx ended to the error that its ending caused.
func failure(ctx context.Context, err error) error {
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		<-ctx.Done()
	}
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return Plain(err)
}

// reworded gives an error shorter words and keeps it for [errors.Is].
type reworded struct {
	text  string
	cause error
}

func (e *reworded) Error() string { return e.text }
func (e *reworded) Unwrap() error { return e.cause }

// Winsock's numbers for the errors whose Windows wording is a paragraph.
var winsockWords = map[syscall.Errno]string{
	10051: "network is unreachable",
	10053: "connection aborted",
	10054: "connection reset by peer",
	10060: "connection timed out",
	10061: "connection refused",
	10065: "no route to host",
}

// Plain strips a network error down to its reason, such as "connection refused".
func Plain(err error) error {
	if _, done := errors.AsType[*reworded](err); done {
		return err
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return &reworded{"cannot resolve " + dns.Name + ": " + dns.Err, err}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		// The cause is dropped, or a caller could take it for the end of a stream.
		return errors.New("connection closed by the other side")
	}
	op, ok := errors.AsType[*net.OpError](err)
	if !ok {
		return err
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return &reworded{cmp.Or(winsockWords[errno], errno.Error()), err}
	}
	return &reworded{op.Err.Error(), err}
}

// OneLine makes a peer's text fit for an error message: one short line with no
// control characters.
func OneLine(text string) string {
	const limit = 400
	runes := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsPrint(r)
	}), " "))
	if len(runes) > limit {
		return string(runes[:limit/2]) + "..." + string(runes[len(runes)-limit/2:])
	}
	return string(runes)
}
