package connect

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yamlFormat edits by whole lines, since writing a parsed file back would lay it out anew.
type yamlFormat struct{}

func (yamlFormat) decode(text string) (object, error) {
	var document object
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		var line int
		_, _ = fmt.Sscanf(err.Error(), "yaml: line %d", &line) // Without a line the message names none.
		return nil, errSyntax("YAML", line)
	}
	return document, nil
}

func (yamlFormat) set(text, key, name string, entry object) (string, error) {
	text = endLine(text)
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil {
		return "", errLayout
	}
	var header, table *yaml.Node
	if len(document.Content) > 0 {
		header, table = yamlMember(document.Content[0], key)
	}
	if header == nil {
		rendered, err := renderYAML(key, object{name: entry}, 0)
		return text + rendered, err
	}
	lines := strings.SplitAfter(text, "\n")
	if header.Line > len(lines) || table.Kind == yaml.AliasNode {
		return "", errLayout
	}
	from, to := yamlBlock(lines, header)
	indent := header.Column + 1
	switch old, _ := yamlMember(table, name); {
	case len(table.Content) == 0:
		// The table is written as nothing, null or {}.
		_, comment, _ := strings.Cut(lines[from], " #")
		if lines[from] = strings.Repeat(" ", header.Column-1) + key + ":\n"; comment != "" {
			lines[from] = strings.TrimSuffix(lines[from], "\n") + " #" + comment
		}
		from = to
	case table.Style&yaml.FlowStyle != 0:
		return "", errLayout
	case old == nil:
		from, indent = to, table.Content[0].Column-1
	case old.Line > len(lines):
		return "", errLayout
	default:
		from, to = yamlBlock(lines, old)
		indent = old.Column - 1
	}
	if entry == nil {
		// A table left with nothing would read as null, which a client may not expect.
		if len(table.Content) == 2 {
			lines[header.Line-1] = strings.Replace(lines[header.Line-1], ":", ": {}", 1)
		}
		return strings.Join(slices.Delete(lines, from, to), ""), nil
	}
	rendered, err := renderYAML(name, entry, indent)
	return strings.Join(slices.Replace(lines, from, to, rendered), ""), err
}

func yamlMember(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for at := 0; mapping.Kind == yaml.MappingNode && at+1 < len(mapping.Content); at += 2 {
		if mapping.Content[at].Value == name {
			return mapping.Content[at], mapping.Content[at+1]
		}
	}
	return nil, nil
}

// yamlBlock returns the lines of a key and its value, without the comments and blank lines after them.
func yamlBlock(lines []string, key *yaml.Node) (from, to int) {
	from, to = key.Line-1, key.Line
	for at := to; at < len(lines); at++ {
		content := strings.TrimSpace(lines[at])
		if content == "" || content[0] == '#' {
			continue
		}
		if strings.Index(lines[at], content) < key.Column {
			break
		}
		to = at + 1
	}
	return from, to
}

func renderYAML(name string, value object, indent int) (string, error) {
	var plain, indented strings.Builder
	encoder := yaml.NewEncoder(&plain)
	encoder.SetIndent(2)
	if encoder.Encode(object{name: value}) != nil || encoder.Close() != nil {
		return "", errLayout
	}
	for line := range strings.Lines(plain.String()) {
		indented.WriteString(strings.Repeat(" ", indent) + line)
	}
	return indented.String(), nil
}
