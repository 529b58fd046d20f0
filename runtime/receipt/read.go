package receipt

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"chainwhisper/runtime/fault"
)

// maxEntrySize bounds the text of one entry. An export is read an entry at a time, and may be of any length.
const maxEntrySize = 4 << 20

const fence = "```"

var errTooLarge = flaw(fmt.Sprintf("an entry is larger than %d MiB", maxEntrySize>>20))

// meter fails once too much is read for one entry.
type meter struct {
	io.Reader
	used int
}

func (m *meter) Read(p []byte) (int, error) {
	if m.used > maxEntrySize {
		return 0, errTooLarge
	}
	n, err := m.Reader.Read(p)
	m.used += n
	return n, err
}

// readDocument reads a file in UTF-8 or UTF-16, perhaps inside a Markdown code fence, and
// gives each entry of an export to visit as it comes. It returns the other top-level fields.
func readDocument(file io.Reader, visit func(entry any) error) (fields object, isExport bool, err error) {
	metered := &meter{Reader: transform.NewReader(file, unicode.BOMOverride(transform.Nop))}
	text := bufio.NewReader(metered)
	skipFence(text)
	decoder := json.NewDecoder(text)
	decoder.UseNumber()
	if token, err := decoder.Token(); token != json.Delim('{') {
		return nil, false, orElse(err, flaw("it does not start with a JSON object"))
	}
	fields = object{}
	err = readFields(decoder, func(name string) (err error) {
		isExport = isExport || name == entriesField || name == headField
		if name != entriesField {
			fields[name], err = readTree(decoder, 1)
			return err
		}
		if token, err := decoder.Token(); token != json.Delim('[') {
			return orElse(err, flaw("its entries are not a list"))
		}
		return readItems(decoder, func() error {
			entry, err := readTree(decoder, 1)
			if metered.used = 0; err != nil {
				return err
			}
			return visit(entry)
		})
	})
	if err != nil {
		return nil, false, err
	}
	rest, err := io.ReadAll(io.MultiReader(decoder.Buffered(), text))
	if err == nil && len(bytes.Trim(rest, "` \t\r\n\x1a")) > 0 {
		err = flaw("something follows the end of its JSON")
	}
	return fields, isExport, err
}

// isBroken reports text that is not JSON, or that ends too soon.
func isBroken(err error) bool {
	_, syntax := errors.AsType[*json.SyntaxError](err)
	return syntax || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// orElse keeps an error of the file itself, and replaces one about its first characters.
func orElse(err, instead error) error {
	if err == nil || isBroken(err) {
		return instead
	}
	return err
}

func skipFence(text *bufio.Reader) {
	start, _ := text.Peek(256) // An error comes again at the next read.
	rest, fenced := bytes.CutPrefix(bytes.TrimSpace(start), []byte(fence))
	if fenced {
		language := len(rest) - len(bytes.TrimLeft(rest, "`jsonJSON"))
		_, _ = text.Discard(bytes.Index(start, []byte(fence)) + len(fence) + language) // These bytes are buffered.
	}
}

// onlyReceipt finds the receipt in a document that may be a whole tool result.
func onlyReceipt(fields object) (object, error) {
	found := receiptsIn(fields, 0)
	if len(found) == 0 {
		return nil, flaw("it holds no receipt")
	}
	for _, other := range found[1:] {
		if difference("receipt", found[0], other) != "" {
			return nil, flaw("it holds receipts that differ")
		}
	}
	return found[0], nil
}

// receiptsIn looks through the wrappers of a tool result, of MCP and of JSON-RPC.
func receiptsIn(tree any, depth int) (found []object) {
	var inner []any
	switch tree := tree.(type) {
	case object:
		if slices.ContainsFunc([]string{"format", proofField, digestsField}, func(name string) bool { return tree[name] != nil }) {
			return []object{tree}
		}
		inner = []any{tree["receipt"], tree["data"], tree["structuredContent"], tree["content"], tree["text"], tree["result"]}
	case []any:
		inner = tree
	case string:
		if strings.HasPrefix(tree, "{") {
			decoded, err := readTree(newDecoder([]byte(tree)), depth)
			if err == nil {
				inner = []any{decoded}
			}
		}
	}
	for _, item := range inner {
		found = append(found, receiptsIn(item, depth+1)...)
	}
	return found
}

// unreadable words an error of reading. The decoder's own text would quote the file.
func unreadable(err error) error {
	reason := "it could not be read to its end"
	switch own, known := errors.AsType[flaw](err); {
	case known:
		reason = own.Error()
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		reason = "it is cut off before its end"
	case isBroken(err):
		reason = "it is not valid JSON"
	}
	return fault.Invalid("receipt", "this is not a whole receipt or export: %s", reason).
		Then("Give the result of chainwhisper_get_receipt, or the file that the app exported, unchanged.").Because(err)
}
