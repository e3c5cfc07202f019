# Makes a repository, packs it, and becomes the git that checks it.
export GIT_AUTHOR_DATE='2020-01-01T00:00Z' GIT_COMMITTER_DATE='2020-01-01T00:00Z'
git init -q -b main repository && cd repository || exit
seq 500 | split -l 50
git add . && git -c user.name=A -c user.email=a@example.org commit -q -m "done"
git gc -q && git fsck
exec git log --stat
