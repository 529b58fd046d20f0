package owner

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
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
func Count[N ~int | ~int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.FormatInt(int64(n), 10) + " " + noun
}
