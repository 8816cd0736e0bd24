package blank

import "strings"

// MayHoldMarker reports whether text could have a marker of any set. [Set.MarkerIn] tells for one set.
func MayHoldMarker(text string) bool { return strings.Contains(text, markerStart) }
