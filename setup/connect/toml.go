package connect

import (
	"errors"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlFormat edits by whole lines, since no TOML library writes a file back as it was.
type tomlFormat struct{}

func (tomlFormat) decode(text string) (object, error) {
	var document object
	err := toml.Unmarshal([]byte(text), &document)
	if err == nil {
		return document, nil
	}
	var line int
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = syntax.Position()
	}
	return nil, errSyntax("TOML", line)
}

func (tomlFormat) set(text, key, name string, entry object) (string, error) {
	text = withoutTOML(text, key, name)
	if entry == nil {
		return text, nil
	}
	rendered, err := toml.Marshal(object{key: object{name: entry}})
	if err != nil {
		return "", errLayout
	}
	if text != "" {
		text = endLine(text) + "\n"
	}
	// The parent's header may be in the file already, and must not come twice.
	return text + strings.TrimPrefix(string(rendered), "["+key+"]\n"), nil
}

// withoutTOML drops each header and assignment at or under path. Comment lines stay.
func withoutTOML(text string, path ...string) string {
	parser := unstable.Parser{KeepComments: true}
	parser.Reset([]byte(text))
	var kept strings.Builder
	var table []string
	from, dropping := 0, false
	for parser.NextExpression() {
		expression := parser.Expression()
		names, offset := tomlKey(expression)
		start := strings.LastIndex(text[:offset], "\n") + 1
		if !dropping {
			kept.WriteString(text[from:start])
		}
		switch expression.Kind {
		case unstable.Table, unstable.ArrayTable:
			table = names
		case unstable.KeyValue:
			names = slices.Concat(table, names)
		}
		from, dropping = start, len(names) >= len(path) && slices.Equal(names[:len(path)], path)
	}
	if !dropping {
		return kept.String() + text[from:]
	}
	// The blank line before a last table goes with it.
	if before := kept.String(); strings.HasSuffix(before, "\n\n") {
		return before[:len(before)-1]
	}
	return kept.String()
}

// tomlKey returns an expression's dotted key, and an offset on its first line.
func tomlKey(expression *unstable.Node) (names []string, offset uint32) {
	if expression.Kind == unstable.Comment {
		return nil, expression.Raw.Offset
	}
	for parts := expression.Key(); parts.Next(); {
		names, offset = append(names, string(parts.Node().Data)), parts.Node().Raw.Offset
	}
	return names, offset
}
