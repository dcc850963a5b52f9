# Every file here is embedded in the library as the standard library.
STDLIB = %D%/functions.hunch %D%/supports.hunch
include %D%/distributions/local.mk
EXTRA_DIST += $(STDLIB)

CLEANFILES += %D%/embedded.inc
%D%/embedded.inc: $(STDLIB) Makefile
	$(AM_V_GEN)$(MKDIR_P) %D% && for file in $(STDLIB); do \
	    echo "LIBRARY_FILE(\"$$file\", \"\"" && \
	    sed -e 's/[\\"?]/\\&/g' -e 's/^/"/' -e 's/$$/\\n"/' "$(top_srcdir)/$$file" && echo ")" || exit 1; \
	done > $@.tmp && mv $@.tmp $@
