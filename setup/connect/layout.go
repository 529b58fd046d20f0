package connect

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
)

// object is a table of a settings file, whose content is the client's business.
type object = map[string]any

// format reads and edits one kind of settings file. Its errors never quote the file, which may hold secrets.
type format interface {
	decode(text string) (object, error)
	// set puts an entry into the table under key, or with a nil entry removes it.
	set(text, key, name string, entry object) (string, error)
}

// layout is where and how a client lists its servers.
type layout struct {
	format format
	key    string
	// typed says that an entry must state its transport.
	typed bool
}

var errLayout = errors.New("lists its servers in a way that cannot be edited safely")

func errSyntax(language string, line int) error {
	if line == 0 {
		return fmt.Errorf("is not a valid %s settings file", language)
	}
	return fmt.Errorf("is not valid %s at line %d", language, line)
}

// read splits a file into its servers and all the rest.
func (l layout) read(text string) (servers, rest object, err error) {
	document, err := l.format.decode(text)
	if err != nil {
		return nil, nil, err
	}
	listed, isTable := document[l.key].(object)
	if !isTable && document[l.key] != nil {
		return nil, nil, fmt.Errorf("has a %s that is not a table of servers", l.key)
	}
	servers, rest = object{}, object{}
	maps.Copy(servers, listed)
	maps.Copy(rest, document)
	delete(rest, l.key)
	return servers, rest, nil
}

// edit gives our servers these entries, removing any that has none, and proves that nothing else changed.
func (l layout) edit(text string, entries map[string]object) (string, error) {
	want, rest, err := l.read(text)
	if err != nil {
		return "", err
	}
	windows := strings.Contains(text, "\r\n") && strings.Count(text, "\r\n") == strings.Count(text, "\n")
	if windows {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	for _, name := range serverNames {
		entry := entries[name]
		if old, present := want[name]; !present && entry == nil || reflect.DeepEqual(old, any(entry)) {
			continue
		}
		if text, err = l.format.set(text, l.key, name, entry); err != nil {
			return "", err
		}
		delete(want, name)
		if entry != nil {
			want[name] = entry
		}
	}
	if windows {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	got, restAfter, err := l.read(text)
	if err != nil || !reflect.DeepEqual(got, want) || !reflect.DeepEqual(restAfter, rest) {
		return "", errLayout
	}
	return text, nil
}

// endLine makes sure that text is empty or ends its last line.
func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
