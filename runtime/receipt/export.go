package receipt

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// The fields of an export.
const (
	entriesField = "entries"
	headField    = "head"
)

// Export writes a whole log, one entry a line, and a signed head that counts the entries and
// names the last. If reading the log fails, what was written has no head and never verifies.
func (s Sealer) Export(w io.Writer, at time.Time, log iter.Seq2[Sealed, error]) error {
	out := bufio.NewWriter(w)
	var count uint64
	var last common.Hash
	_, _ = fmt.Fprintf(out, "{%q:[", entriesField) // Flush returns the first error.
	separator := "\n"
	for entry, err := range log {
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(out, "%s%s", separator, entry.JSON)
		count, last, separator = count+1, entry.Hash, ",\n"
	}
	head, err := s.Seal(Entry{Type: HeadEntry, At: at, Previous: last, Count: count})
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(out, "\n],\n%q:%s}\n", headField, head.JSON)
	return out.Flush()
}
