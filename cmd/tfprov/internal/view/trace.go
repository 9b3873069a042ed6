package view

import (
	"log/slog"

	"tfprov/hclspec/secret"
)

// newLogger hands each debug trace to emit, masked and with its line ending.
func newLogger(secrets *secret.Set, emit func(record string)) *slog.Logger {
	return slog.New(slog.NewTextHandler(traceWriter{secrets, emit}, &slog.HandlerOptions{
		Level: slog.LevelDebug,
		// Values are masked before the handler quotes them, as they may hold
		// a secret that is quoted already.
		ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
			if kind := attr.Value.Kind(); kind != slog.KindString && kind != slog.KindAny {
				return attr
			}
			text := attr.Value.String()
			if raw, ok := attr.Value.Any().([]byte); ok {
				text = string(raw)
			}
			return slog.String(attr.Key, secrets.Mask(text))
		},
	}))
}

// traceWriter takes one whole record in each write.
type traceWriter struct {
	secrets *secret.Set
	emit    func(string)
}

func (w traceWriter) Write(record []byte) (int, error) {
	w.emit(defuse(w.secrets.Mask(string(record))))
	return len(record), nil
}
