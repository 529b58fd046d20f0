package demo

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"chainwhisper/runtime/timefmt"
)

// transcript records each tool call as a line of JSON. It is safe for concurrent use,
// since a line is one write.
type transcript struct{ file *os.File }

type exchange struct {
	At        string          `json:"at"`
	Agent     string          `json:"agent"`
	Wallet    string          `json:"wallet"`
	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Result    json.RawMessage `json:"result"`
}

func newTranscript(path string) (*transcript, error) {
	if path == "" {
		file, err := os.CreateTemp("", "chainwhisper-transcript-*.jsonl")
		return &transcript{file}, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	return &transcript{file}, err
}

func (t *transcript) record(e exchange) error {
	e.At = timefmt.Format(time.Now())
	return json.NewEncoder(t.file).Encode(e)
}
