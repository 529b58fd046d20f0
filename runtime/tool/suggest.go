package tool

import (
	"strings"

	"chainwhisper/runtime/secret/leak"
)

// suggestion returns "; did you mean X?" for the known name nearest to a wrong one, or "".
func suggestion(wrong string, known []string) string {
	wrong = leak.Squash(wrong)
	if wrong == "" || len(wrong) > 2*maxShownLength {
		return ""
	}
	best, least := "", min(3, len(wrong)/2+1)
	for _, name := range known {
		candidate := leak.Squash(name)
		distance := editDistance(wrong, candidate)
		if min(len(wrong), len(candidate)) >= 4 && (strings.Contains(candidate, wrong) || strings.Contains(wrong, candidate)) {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = name, distance
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + best + "?"
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
