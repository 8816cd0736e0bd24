package jail

import (
	"context"
	"errors"
)

func (j *Jail) try(context.Context, []Guarantee) (*Report, error) { return nil, errors.ErrUnsupported }
