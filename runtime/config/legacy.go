package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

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
