package unix

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"tfprov/runner/internal/shell"
)

// commands gathers the arguments of commands, so that each is forked once.
type commands struct {
	order []string
	args  map[string][]string
	// count is the number of arguments of all the commands.
	count int
}

// add gives a command one more argument. An empty command is left out.
func (c *commands) add(command, word string) {
	if command == "" {
		return
	}
	c.count++
	if c.args == nil {
		c.args = map[string][]string{}
	}
	if c.args[command] == nil {
		c.order = append(c.order, command)
	}
	c.args[command] = append(c.args[command], word)
}

func (c *commands) String() string {
	var b strings.Builder
	for _, command := range c.order {
		for words := range slices.Chunk(c.args[command], listLength) {
			b.WriteString(command + " " + strings.Join(words, " ") + " || exit\n")
		}
	}
	return b.String()
}

func chown(owner, group string) string {
	switch {
	case owner != "" && group != "":
		return "chown -- " + shell.Quote(owner+":"+group)
	case owner != "":
		return "chown -- " + shell.Quote(owner)
	case group != "":
		return "chgrp -- " + shell.Quote(group)
	}
	return ""
}

func chmod(mode fs.FileMode) string { return fmt.Sprintf("chmod %04o", uint32(mode)) }
