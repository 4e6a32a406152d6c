# Turns lines of Lua into the lines of a C macro. Comments and indentation go, since every byte is
# sent to each node, and hashed there, on every call.
s/^ *//
/^--/d
/^$/d
s/["\\]/\\&/g
s/.*/    "& " \\/
