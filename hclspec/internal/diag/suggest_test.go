package diag

import (
	"strconv"
	"strings"
	"testing"
)

func TestSuggest(t *testing.T) {
	for _, c := range []struct{ given, candidates, want string }{
		{"web", "key", ""},
		{"ip", "id", ""},
		{"user", "when name", ""},
		{"", "a _b", ""},
		{"port", "port", ""},
		{"web", "key web_ips web_ip", "web_ip"},
		{"ip", "id public_ip", "public_ip"},
		{"wbe", "db web", "web"},
		{"prots", "port ports", "ports"},
		{"ur", "url", "url"},
		{"WEB_IP", "web_id web_ip", "web_ip"},
		{"-paral", "-plan -parallelism", "-parallelism"},
		{"work", "workers word", "word"},
	} {
		want := ""
		if c.want != "" {
			want = " Did you mean " + strconv.Quote(c.want) + "?"
		}
		if got := Suggest(c.given, strings.Fields(c.candidates)); got != want {
			t.Errorf("%q among %s: got %q, want %q", c.given, c.candidates, got, want)
		}
	}
}
