package jail

import (
	"github.com/termjail/termjail/jail/internal/layout"
	"github.com/termjail/termjail/jail/internal/linux/plan"
)

func checkPaths(granted layout.Paths) error {
	_, err := resolveLayout(granted, plan.Plan{Namespaces: true})
	return err
}
