# make dist && docker build -f deploy/Dockerfile -t baler dist
FROM scratch
ARG TARGETARCH
COPY linux_${TARGETARCH}/baler /usr/bin/baler
COPY --chown=65532:65532 empty /var/lib/baler
COPY --chown=65532:65532 empty /tmp
# With no /etc/passwd, these give the name by which HDFS and the metastore know the user.
ENV USER=baler HOME=/var/lib/baler PATH=/usr/bin
USER 65532:65532
WORKDIR /var/lib/baler
EXPOSE 9464
ENTRYPOINT ["baler"]
CMD ["run", "-c", "/etc/baler/baler.yaml"]
