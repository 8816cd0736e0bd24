package resident

import "github.com/termjail/termjail/jail/internal/change"

// beforeChange is called just before a command's change is made.
func (r *resident) beforeChange(*change.Change) {}

// afterChange is called once a command's change has been made.
func (r *resident) afterChange(*change.Change) {}
