package connect

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonFormat is JSON with comments and trailing commas.
type jsonFormat struct{}

// parse reads a file that is empty, or only comments, as an empty object.
func (jsonFormat) parse(text string) (hujson.Value, *hujson.Object, error) {
	root, err := hujson.Parse([]byte(text))
	for _, completed := range []string{endLine(text), endLine(text) + "{}\n"} {
		if retried, retryErr := hujson.Parse([]byte(completed)); err != nil && retryErr == nil {
			root, err = retried, nil
		}
	}
	var line int
	if err != nil {
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &line) // Without a line the message names none.
	}
	top, isObject := root.Value.(*hujson.Object)
	if err != nil || !isObject {
		return root, nil, errSyntax("JSON", line)
	}
	return root, top, nil
}

func (f jsonFormat) decode(text string) (object, error) {
	root, _, err := f.parse(text)
	if err != nil {
		return nil, err
	}
	root.Standardize()
	decoder := json.NewDecoder(bytes.NewReader(root.Pack()))
	decoder.UseNumber()
	var document object
	if decoder.Decode(&document) != nil {
		return nil, errSyntax("JSON", 0)
	}
	return document, nil
}

func (f jsonFormat) set(text, key, name string, entry object) (string, error) {
	root, top, err := f.parse(text)
	if err != nil {
		return "", err
	}
	unit := indentOf(top, "  ")
	if find(top, key) < 0 {
		appendMember(top, key, unit, "")
	}
	table := &top.Members[find(top, key)].Value
	servers, isObject := table.Value.(*hujson.Object)
	if !isObject {
		servers = &hujson.Object{}
		table.Value = servers
	}
	if entry == nil {
		for at := find(servers, name); at >= 0; at = find(servers, name) {
			removeMember(servers, at)
		}
		return root.String(), nil
	}
	indent := indentOf(servers, unit+unit)
	if find(servers, name) < 0 {
		appendMember(servers, name, indent, unit)
	}
	var rendered bytes.Buffer
	encoder := json.NewEncoder(&rendered)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(indent, unit)
	if encoder.Encode(entry) != nil {
		return "", errLayout
	}
	value, err := hujson.Parse(rendered.Bytes())
	if err != nil {
		return "", errLayout
	}
	servers.Members[find(servers, name)].Value.Value = value.Value
	return root.String(), nil
}

// find returns the last member with this name, which is the one that readers use, or -1.
func find(o *hujson.Object, name string) int {
	for at, member := range slices.Backward(o.Members) {
		if literal, _ := member.Name.Value.(hujson.Literal); literal.String() == name {
			return at
		}
	}
	return -1
}

func indentOf(o *hujson.Object, fallback string) string {
	if len(o.Members) == 0 {
		return fallback
	}
	_, space := splitExtra(o.Members[0].Name.BeforeExtra)
	at := strings.LastIndex(space, "\n")
	if at < 0 {
		return fallback
	}
	return cmp.Or(space[at+1:], fallback)
}

// splitExtra splits what lies between two tokens into its comments and the space after them.
func splitExtra(extra hujson.Extra) (comments, space string) {
	comments = strings.TrimRight(string(extra), " \t\r\n")
	return comments, string(extra[len(comments):])
}

// appendMember adds a member with an empty object. A comment after the last member stays with it.
func appendMember(o *hujson.Object, name, indent, closingIndent string) {
	comments, space := splitExtra(o.AfterExtra)
	member := hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: hujson.Extra(comments + "\n" + indent), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: &hujson.Object{}},
	}
	// hujson marks a trailing comma by a last value whose AfterExtra is not nil.
	if last := len(o.Members) - 1; last >= 0 && o.Members[last].Value.AfterExtra != nil {
		member.Value.AfterExtra = hujson.Extra{}
	}
	if !strings.Contains(space, "\n") {
		space = "\n" + closingIndent
	}
	o.Members, o.AfterExtra = append(o.Members, member), hujson.Extra(space)
}

// removeMember keeps the comments before the member, which may be about its neighbour.
func removeMember(o *hujson.Object, at int) {
	removed := o.Members[at]
	o.Members = slices.Delete(o.Members, at, at+1)
	following := &o.AfterExtra
	if at < len(o.Members) {
		following = &o.Members[at].Name.BeforeExtra
	}
	if comments, _ := splitExtra(removed.Name.BeforeExtra); comments != "" {
		if !bytes.HasPrefix(*following, []byte("\n")) {
			comments += "\n"
		}
		*following = append(hujson.Extra(comments), *following...)
	}
	if at == len(o.Members) && at > 0 && removed.Value.AfterExtra == nil {
		last := &o.Members[at-1].Value
		o.AfterExtra, last.AfterExtra = slices.Concat(last.AfterExtra, o.AfterExtra), nil
	} else if at == len(o.Members) && at > 0 && o.Members[at-1].Value.AfterExtra == nil {
		o.Members[at-1].Value.AfterExtra = hujson.Extra{}
	}
	if len(o.Members) == 0 && len(bytes.TrimSpace(o.AfterExtra)) == 0 {
		o.AfterExtra = nil
	}
}
