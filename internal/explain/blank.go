package explain

// SecretsOnlyBlanked says what becomes of secret files in a jail that cannot hide them.
const SecretsOnlyBlanked = "On this machine commands can read secret files such as .env. Their values are " +
	"blanked in results and logs, but a short value is not, and neither is one that a command has encoded."

// Marker says what a marker such as "[hidden: API_KEY]" is.
func Marker(marker string) string {
	return marker + " stands for a value from a secret file, or for a credential of the user's. " +
		"Secret files keep the real value, and termjail blanks it in results. " +
		"Do not try to get it shown, and do not write the marker anywhere."
}

// MarkerRefused says why a tool does not take an argument with a marker in it.
func MarkerRefused(tool, marker string) string {
	return tool + " did nothing, because its arguments hold " + marker + ". That only stands for a secret value " +
		"in results, and would be written in the value's place. Change the text around it with edit_file, " +
		"or with a command such as sed, or have the program load the value from the secret file."
}
