<qgis version="3.22" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="singlebandpseudocolor" band="1" opacity="1" classificationMin="0.178352" classificationMax="2.99931">
      <rastershader>
        <colorrampshader colorRampType="INTERPOLATED" clip="0">
          <item value="0.178352" color="#fffad6" alpha="255" label="0.18" />
          <item value="0.354135" color="#fccf74" alpha="255" label="0.35" />
          <item value="0.678154" color="#fa923a" alpha="255" label="0.68" />
          <item value="1.40059" color="#d03423" alpha="255" label="1.4" />
          <item value="2.99931" color="#700826" alpha="255" label="3" />
        </colorrampshader>
      </rastershader>
    </rasterrenderer>
  </pipe>
</qgis>