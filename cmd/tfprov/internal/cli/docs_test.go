package cli

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEveryCommandAndFlagIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range commands() {
		for _, name := range c.names() {
			if !strings.Contains(string(page), "`tfprov "+name) {
				t.Errorf("docs/cli.md lacks the command %s", name)
			}
		}
		for _, f := range c.allFlags() {
			row := regexp.MustCompile("(?m)^\\| `-" + f.name + "[`= ][^|]*\\|[^|]*\\b(all|" + c.name + ")\\b")
			if !row.Match(page) {
				t.Errorf("docs/cli.md has no row that gives -%s to %s", f.name, c.name)
			}
		}
	}
}
