package config

import "strings"

// Nearest returns the known name that word most likely is a slip for, or "".
func Nearest[T ~string](word T, known []T) T {
	typed := strings.ToLower(string(word))
	if len(typed) > maxShown {
		return ""
	}
	var best T
	least := min(len(typed)/3, 2) + 1
	for _, name := range known {
		if d := distance(typed, string(name)); d < least {
			best, least = name, d
		}
	}
	for _, name := range known {
		isPart := strings.HasPrefix(string(name), typed) || strings.HasSuffix(string(name), "-"+typed)
		if best == "" && len(typed) >= 3 && isPart {
			best = name
		}
	}
	return best
}

// distance counts the letters to add, drop, change or swap to make b from a.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = min(d[i-1][j], d[i][j-1], d[i-2][j-2]) + 1
			default:
				d[i][j] = min(d[i-1][j], d[i][j-1], d[i-1][j-1]) + 1
			}
		}
	}
	return d[len(a)][len(b)]
}
