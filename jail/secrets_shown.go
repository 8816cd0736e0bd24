package jail

import "slices"

// usableSecretsGap is the gap that [Policy.UsableSecrets] opens.
const usableSecretsGap = "commands read the files of --use-secret; termjail blanks their values in results, " +
	"but a command can encode one, or send it wherever it may connect"

// HidesSecrets reports at once whether the jail has a mechanism that keeps commands from secret files.
// It tries nothing: [Jail.Report] does.
func (j *Jail) HidesSecrets() bool {
	_, lacksNamespaces := j.currentBackend().missing()[Namespaces]
	return !lacksNamespaces && !slices.Contains(j.Mode().Open, Secrets)
}

// ExposedSecrets lists the secret files that have appeared, or been replaced, while commands were running. Such a
// command may have read one before it was hidden.
func (j *Jail) ExposedSecrets() []string { return j.backend.exposedSecrets() }

// claims returns the backend's claims, less what the policy gives away.
func (j *Jail) claims() map[Guarantee]Verdict {
	claims := j.backend.claims()
	if len(j.policy.UsableSecrets) > 0 && claims[Secrets].State != Open {
		claims[Secrets] = claims[Secrets].withGaps(usableSecretsGap)
	}
	claims[Credentials] = credentialsClaim(claims, &j.policy)
	return claims
}
