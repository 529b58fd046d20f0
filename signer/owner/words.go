package owner

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"chainwhisper/runtime/fault"
)

// Capitalised gives text its capital. A leading symbol or field name, such as gCOTI or p.WISP, keeps its case.
func Capitalised(text string) string {
	if word, _, _ := strings.Cut(text, " "); text == "" || word != strings.ToLower(word) {
		return text
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

// Sentence gives one of our own clauses, such as an error's text, its capital and its full stop.
func Sentence(clause string) string {
	text := strings.TrimRight(clause, ". \n")
	if text == "" {
		return ""
	}
	return Capitalised(text) + "."
}

// Count writes a number with a noun whose plural adds an s.
func Count[N ~int | ~int64](n N, noun string) string { return CountOf(n, noun, noun+"s") }

// CountOf writes a number with the words that agree with it.
func CountOf[N ~int | ~int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.FormatInt(int64(n), 10) + " " + many
}

// AgentName makes an agent's own name for itself safe to show and to store.
func AgentName(name string) string { return Plain(name, 48) }

// Plain makes outside text safe to show: one line of at most limit characters, with no
// control, invisible or direction-changing ones.
func Plain(text string, limit int) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsPrint(r) || r == unicode.ReplacementChar:
			return -1
		}
		return r
	}, text)
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return string(runes)
}

// Advice writes a fault and its next step for the owner.
func Advice(f *fault.Error) string { return strings.TrimSpace(Sentence(f.Message) + " " + f.Next) }
