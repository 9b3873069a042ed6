package sshconfig

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/kevinburke/ssh_config"
)

// directive is one line of a file.
//
// Lines are split here and only patterns are left to the ssh_config library,
// which refuses a whole file for most Match criteria, cuts a ProxyCommand at
// "#" and hides the order of included lines.
type directive struct {
	line int
	// keyword is in lower case.
	keyword string
	// rest is the text after the keyword, and words is that text split.
	rest  string
	words []string
	// hosts holds the patterns of a Host line.
	hosts *ssh_config.Host
}

// read lists the keywords that have an effect. The others are not even checked.
var read = map[string]bool{
	"host": true, "match": true, "include": true, "hostname": true, "user": true, "port": true,
	"identityfile": true, "certificatefile": true, "identitiesonly": true, "proxyjump": true, "proxycommand": true,
}

func parse(path, text string) ([]directive, error) {
	var directives []directive
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		line = strings.TrimSpace(line)
		end := strings.IndexAny(line+" ", " \t=")
		d := directive{line: i + 1, keyword: strings.ToLower(line[:end])}
		if !read[d.keyword] {
			continue
		}
		d.rest = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line[end:]), "="))
		if err := d.split(); err != nil {
			return nil, fmt.Errorf("%s:%d: %s: %w", path, d.line, line[:end], err)
		}
		directives = append(directives, d)
	}
	return directives, nil
}

func (d *directive) split() (err error) {
	if d.keyword == "proxycommand" && d.rest != "" {
		return nil
	}
	if d.words, err = splitWords(d.rest); err != nil {
		return err
	}
	if len(d.words) == 0 || d.words[0] == "" {
		return errors.New("the value is missing")
	}
	if d.keyword == "host" {
		d.hosts, err = patterns(d.words)
	}
	return err
}

// splitWords follows OpenSSH: quotes group, a backslash escapes only a quote,
// a space or itself, and a word that begins with # ends the line.
func splitWords(text string) ([]string, error) {
	var words []string
	for {
		if text = strings.TrimLeft(text, " \t"); text == "" || text[0] == '#' {
			return words, nil
		}
		var word []byte
		var quote byte
		for ; text != "" && (quote != 0 || text[0] != ' ' && text[0] != '\t'); text = text[1:] {
			switch c := text[0]; {
			case c == '\\' && len(text) > 1 && (strings.IndexByte(`\"'`, text[1]) >= 0 || quote == 0 && text[1] == ' '):
				text = text[1:]
				word = append(word, text[0])
			case quote == 0 && (c == '"' || c == '\''):
				quote = c
			case quote != 0 && c == quote:
				quote = 0
			default:
				word = append(word, c)
			}
		}
		if quote != 0 {
			return nil, errors.New("a quote is not closed")
		}
		words = append(words, string(word))
	}
}

func patterns(words []string) (*ssh_config.Host, error) {
	host := &ssh_config.Host{}
	for _, word := range words {
		pattern, err := ssh_config.NewPattern(word)
		if err != nil {
			return nil, fmt.Errorf("%q is not a pattern", word)
		}
		host.Patterns = append(host.Patterns, pattern)
	}
	return host, nil
}

func parsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port from 1 to 65535", text)
	}
	return int(port), nil
}

// parseJumps reads a comma-separated list of [ssh://][user@]host[:port].
func parseJumps(text string) ([]Host, error) {
	var chain []Host
	for item := range strings.SplitSeq(text, ",") {
		host := Host{Name: strings.TrimPrefix(item, "ssh://")}
		if at := strings.LastIndexByte(host.Name, '@'); at >= 0 {
			host.User, host.Name = host.Name[:at], host.Name[at+1:]
		}
		if name, port, err := net.SplitHostPort(host.Name); err == nil {
			host.Name = name
			if host.Port, err = parsePort(port); err != nil {
				return nil, err
			}
		}
		if host.Name = strings.Trim(host.Name, "[]"); host.Name == "" {
			return nil, fmt.Errorf("%q names no host; write [user@]host[:port]", item)
		}
		chain = append(chain, host)
	}
	return chain, nil
}
