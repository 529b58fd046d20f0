package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/joho/godotenv"
	"github.com/tailscale/hujson"
)

var envFormat = format{diagnostic: InvalidEnvFile, parse: parseEnv, withoutKey: envWithoutKey}

// envLines splits text into lines that keep their endings, whichever system wrote them.
func envLines(text string) []string {
	if !strings.Contains(text, "\n") {
		return strings.SplitAfter(text, "\r")
	}
	return strings.SplitAfter(text, "\n")
}

// parseEnv goes a line at a time, so that an error can name the line without quoting it.
func parseEnv(text string) (map[string]string, error) {
	values := map[string]string{}
	for i, line := range envLines(text) {
		name, value, err := parseEnvLine(line)
		if err != nil {
			return nil, fmt.Errorf("line %d %w", i+1, err)
		}
		if earlier, repeated := values[name]; repeated && earlier != value {
			return nil, fmt.Errorf("line %d gives %s a second, different value", i+1, name)
		}
		if name != "" {
			values[name] = value
		}
	}
	return values, nil
}

// parseEnvLine returns no name for a line with nothing to read.
func parseEnvLine(line string) (name, value string, err error) {
	line = strings.TrimFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\x1a' })
	if line == "" || line[0] == '#' {
		return "", "", nil
	}
	left, written, assigns := strings.Cut(line, "=")
	words := strings.Fields(left)
	if len(words) == 2 && words[0] == "export" {
		words = words[1:]
	}
	if !assigns || len(words) != 1 {
		return "", "", errors.New("is not NAME=value")
	}
	name = words[0]
	if _, known := fileVariables[name]; !known {
		return "", "", errors.New("sets a variable that this file cannot hold; check its spelling and capitals")
	}
	if !isRead(name) {
		return "", "", nil
	}
	value, err = parseEnvValue(strings.TrimSpace(written))
	return name, value, err
}

func parseEnvValue(written string) (string, error) {
	if written == "" || written[0] == '#' {
		return "", nil
	}
	if written[0] != '\'' {
		written = strings.NewReplacer("${HOME}", "~", "$HOME", "~").Replace(written)
	}
	parsed, err := godotenv.Unmarshal("VALUE=" + written + "\n")
	if err != nil || len(parsed) != 1 {
		return "", errors.New("has unbalanced quotes, or text after them")
	}
	value := parsed["VALUE"]
	// godotenv drops unknown $variables and lone backslashes, which would silently name another folder.
	if !strings.HasPrefix(strings.TrimLeft(written, `"'`), value) && !strings.HasPrefix(written, strconv.Quote(value)) ||
		value == "" && strings.Contains(written, "$") || written[0] != '\'' && strings.Contains(written, value+"$") {
		return "", errors.New("has a $ or a backslash that would change its value; put the value in single quotes")
	}
	if !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
		return "", errors.New("has a control character, or is not saved as UTF-8")
	}
	if strings.ContainsAny(value, "“”‘’") {
		return "", errors.New("has curly quotes; use straight ones, or none")
	}
	return value, nil
}

func envWithoutKey(text string) (string, error) {
	var kept strings.Builder
	for _, line := range envLines(text) {
		name, _, err := parseEnvLine(line)
		if err != nil {
			return "", fmt.Errorf("has a line that %w", err)
		}
		if name != keyVariable {
			kept.WriteString(line)
		}
	}
	return kept.String(), nil
}

var legacyFormat = format{diagnostic: InvalidLegacyConfig, parse: parseLegacy, withoutKey: legacyWithoutKey}

func legacyObject(text string) (hujson.Value, *hujson.Object, error) {
	root, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		// The library's message goes on to quote the text, which may be the key.
		var line int
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &line)
		return root, nil, fmt.Errorf("is not valid JSON at line %d", line)
	}
	object, ok := root.Value.(*hujson.Object)
	if !ok {
		return root, nil, errors.New("does not hold a JSON object")
	}
	return root, object, nil
}

// legacyVariable returns the variable that a member of the JSON object stands for, or "".
func legacyVariable(member hujson.ObjectMember) string {
	name, _ := member.Name.Value.(hujson.Literal)
	for variable, key := range fileVariables {
		if key != "" && key == name.String() {
			return variable
		}
	}
	return ""
}

func parseLegacy(text string) (map[string]string, error) {
	_, object, err := legacyObject(text)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, member := range object.Members {
		line := 1 + strings.Count(text[:member.Name.StartOffset], "\n")
		variable := legacyVariable(member)
		literal, isLiteral := member.Value.Value.(hujson.Literal)
		switch {
		case variable == "":
			return nil, fmt.Errorf("line %d has an unknown key; check its spelling and capitals", line)
		case !isRead(variable) || literal.Kind() == 'n':
			continue
		case !isLiteral || literal.Kind() != '"' && literal.Kind() != '0':
			return nil, fmt.Errorf("line %d must give a string or a number", line)
		case !utf8.Valid(literal):
			return nil, fmt.Errorf("line %d is not saved as UTF-8", line)
		}
		if earlier, repeated := values[variable]; repeated && earlier != literal.String() {
			return nil, fmt.Errorf("line %d repeats a key with a different value", line)
		}
		values[variable] = literal.String()
	}
	return values, nil
}

func legacyWithoutKey(text string) (string, error) {
	root, object, err := legacyObject(text)
	if err != nil {
		return "", err
	}
	isKey := func(member hujson.ObjectMember) bool { return legacyVariable(member) == keyVariable }
	for slices.ContainsFunc(object.Members, isKey) {
		if root.Patch([]byte(`[{"op":"remove","path":"/privateKey"}]`)) != nil {
			return "", errors.New("could not be edited")
		}
	}
	return strings.TrimSuffix(root.String(), "\n"), nil
}
